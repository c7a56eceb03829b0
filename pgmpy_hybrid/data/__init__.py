"""From a user's frame to integer codes."""
