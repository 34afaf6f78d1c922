package dev.flushpoint.dataplane.copy;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Netlink attributes as a value. They are never changed. */
final class Encoded {
    static final Encoded NONE = new Encoded(new byte[0]);

    private final byte[] bytes;

    Encoded(byte[] bytes) {
        this.bytes = bytes;
    }

    byte[] bytes() {
        return bytes;
    }

    NetlinkAttributes attributes() {
        return new NetlinkAttributes(bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Encoded encoded && Arrays.equals(bytes, encoded.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }
}
