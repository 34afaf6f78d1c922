package dev.flushpoint.api.diagnosis;

/** Only an Error breaks a hop. */
public enum Severity {
    Error,
    Warning,
    Info
}
