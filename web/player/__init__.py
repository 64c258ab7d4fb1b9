"""What runs in a participant's browser. Python plays the study; JavaScript draws, listens and sends."""
