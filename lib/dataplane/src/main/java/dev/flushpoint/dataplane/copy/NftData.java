package dev.flushpoint.dataplane.copy;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** What a rule's constant or a map's element gives: a verdict, or a value. */
record NftData(Encoded encoded) {
    private static final int VALUE = 1;
    private static final int VERDICT = 2;
    private static final int VERDICT_CHAIN = 2;

    static NftData in(NetlinkAttributes parent, int type) {
        return new NftData(new Encoded(parent.bytes(type)));
    }

    /** All of the parent's attributes, encoded, with the data in one of them changed. */
    static byte[] changedIn(NetlinkAttributes parent, int type, UnaryOperator<NftData> change) {
        return parent.with(type, change.apply(in(parent, type)).encoded.bytes());
    }

    /** The chain that a jump or a goto leads to. */
    Optional<String> chain() {
        NetlinkAttributes data = encoded.attributes();
        NetlinkAttributes verdict = data.has(VERDICT) ? data.nested(VERDICT) : null;
        return verdict != null && verdict.has(VERDICT_CHAIN)
                ? Optional.of(verdict.string(VERDICT_CHAIN))
                : Optional.empty();
    }

    /** No bytes for a verdict. */
    byte[] value() {
        NetlinkAttributes data = encoded.attributes();
        return data.has(VALUE) ? data.bytes(VALUE) : new byte[0];
    }
}
