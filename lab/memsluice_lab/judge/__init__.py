"""Training and measuring the local judge, its screen and the topic tags."""
