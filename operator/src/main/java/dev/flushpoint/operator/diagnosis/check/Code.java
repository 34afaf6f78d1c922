package dev.flushpoint.operator.diagnosis.check;

import dev.flushpoint.api.diagnosis.Severity;

/**
 * A kind of finding. Its name never changes.
 *
 * @param severity the highest that it is given
 */
public record Code(String name, Severity severity, String meaning) {
    public static Code error(String name, String meaning) {
        return new Code(name, Severity.Error, meaning);
    }

    public static Code warning(String name, String meaning) {
        return new Code(name, Severity.Warning, meaning);
    }

    public static Code info(String name, String meaning) {
        return new Code(name, Severity.Info, meaning);
    }

    /** For a case that only some of the traffic meets, or that may pass by itself. */
    public Code unless(boolean mild) {
        return mild ? warning(name, meaning) : this;
    }
}
