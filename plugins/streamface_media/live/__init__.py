"""Inputs that run by the clock: cameras, network streams, and files played at their own pace."""
