"""The variables that rules read, a module for each object. `top.Variables` holds them all."""
