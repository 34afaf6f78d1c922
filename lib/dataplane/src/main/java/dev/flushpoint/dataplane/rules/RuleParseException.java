package dev.flushpoint.dataplane.rules;

import com.google.common.base.Ascii;

/** A rule dump is truncated or malformed. No change is ever computed from such a dump. */
public final class RuleParseException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public RuleParseException(String expected, String found) {
        super("could not read the rules: expected %s, found '%s'"
                .formatted(expected, Ascii.truncate(found.strip(), 200, "...")));
    }
}
