"""Link security: every frame is encrypted and authenticated under the key of its field."""
