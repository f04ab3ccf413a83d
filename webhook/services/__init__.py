"""The APIs whose calls are judged, one folder for each."""
