"""Tables -> figures and one HTML page."""
