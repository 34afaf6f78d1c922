package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.diagnosis.Severity;

/**
 * A type of finding. Its name is the finding's code, and never changes.
 *
 * @param severity the highest severity that such a finding can have
 * @param unconfirmed true for an Error that was lowered to a Warning, which makes Ready Unknown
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

    /** Lowers the finding to an unconfirmed Warning if the failure may be intended or temporary. */
    public FindingType unless(boolean mild) {
        return mild ? new FindingType(name, Severity.Warning, meaning, true) : this;
    }

    /** Lowers the finding to a Warning that leaves the result as it is, since the client does not take that way. */
    public FindingType asWarning() {
        return warning(name, meaning);
    }
}
