"""The critic, as a Faust app."""
