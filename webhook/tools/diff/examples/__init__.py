"""From the solver's values for some variables to a real call, and the facts that it would find."""
