package dev.flushpoint.cli.audit;

/**
 * One thing that an audit has found.
 *
 * @param message the exposure today
 * @param proof the command that passes once the change is made
 */
public record Risk(String code, Severity severity, String message, String change, String proof) {
    /** From the worst. */
    public enum Severity {
        HIGH,
        MEDIUM,
        LOW
    }
}
