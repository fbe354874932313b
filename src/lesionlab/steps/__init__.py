"""The steps that commands are made of: split, fit, export, calibrate, score and save."""
