"""HQC's error-correcting code: Reed-Solomon outside, repeated Reed-Muller inside."""
