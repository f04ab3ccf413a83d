"""From a Nova call to a decision that is recorded, and the settings that this takes."""
