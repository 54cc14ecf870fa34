"""The default method: certified points and exact equations."""
