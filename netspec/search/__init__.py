"""An honest search for settings: chosen on some seeds and items, and confirmed on others."""
