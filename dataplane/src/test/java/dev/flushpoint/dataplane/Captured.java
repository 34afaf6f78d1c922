package dev.flushpoint.dataplane;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Output of the real tools. */
public final class Captured {
    private Captured() {}

    public static String text(String name) {
        try (InputStream in = Captured.class.getResourceAsStream("/captured/" + name)) {
            return new String(in.readAllBytes(), java.nio.charset.StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Frontend tcp(String address, int port) {
        return Frontend.parse(
                address != null && address.contains(":") ? IpFamily.IPv6 : IpFamily.IPv4,
                "tcp",
                address,
                Integer.toString(port));
    }
}
