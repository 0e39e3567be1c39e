"""Steps that several compiled algorithms share."""
