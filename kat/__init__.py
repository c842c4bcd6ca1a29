"""The known answers, and the script that remakes them."""
