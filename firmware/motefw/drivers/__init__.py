"""Link drivers. `base` is their one interface; a mote holds only the modules that its board needs."""
