package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.diagnosis.Severity;

/**
 * A kind of finding. Its name never changes.
 *
 * @param severity the highest that it is given
 * @param unconfirmed whether this is an Error that was lowered, and so leaves the diagnosis without an answer
 */
public record FindingType(String name, Severity severity, String meaning, boolean unconfirmed) {
    public static FindingType error(String name, String meaning) {
        return new FindingType(name, Severity.Error, meaning, false);
    }

    public static FindingType warning(String name, String meaning) {
        return new FindingType(name, Severity.Warning, meaning, false);
    }

    public static FindingType info(String name, String meaning) {
        return new FindingType(name, Severity.Info, meaning, false);
    }

    /** For a failure that was seen, but may be intended or may pass by itself. */
    public FindingType unless(boolean mild) {
        return mild ? new FindingType(name, Severity.Warning, meaning, true) : this;
    }
}
