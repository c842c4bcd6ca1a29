"""A whole KEM for firmware: choosing its products, and writing its folder. See docs/kem.md."""
