"""Medium access: when a frame goes on the air."""
