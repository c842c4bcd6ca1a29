"""Known-answer files in NIST's .rsp format."""
