package dev.flushpoint.api.outage;

import dev.flushpoint.api.Names;

/** The two Services that the operator makes for an outage's run, in front of the echo pods. */
public record ScratchNames(String runUid) {
    /** Made when the outage begins. */
    public String created() {
        return Names.withHash("flushpoint-new", runUid);
    }

    /** Made beforehand. Its endpoints move to another port when the outage begins. */
    public String changed() {
        return Names.withHash("flushpoint-changed", runUid);
    }
}
