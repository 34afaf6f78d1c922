package dev.flushpoint.dataplane;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.ProxySettings;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Output of the real tools. */
public final class Captured {
    /** The lab's kube-proxy, with the addresses of both workers. */
    public static final ProxySettings SETTINGS = new ProxySettings(
            34,
            ProxySettings.Mode.iptables,
            true,
            false,
            Set.of(IpFamily.values()),
            null,
            Stream.of("198.18.0.11", "198.18.0.12", "2001:2::11", "2001:2::12")
                    .map(InetAddress::ofLiteral)
                    .collect(Collectors.toSet()));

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
