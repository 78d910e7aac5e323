"""The methods that can sit on a jury, each behind the protocol in `base`."""
