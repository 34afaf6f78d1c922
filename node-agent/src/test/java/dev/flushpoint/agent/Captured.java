package dev.flushpoint.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.ProxySettings;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.util.List;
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
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static <T> List<T> objects(Class<T> kind) {
        return objects("services.jsonl", kind);
    }

    public static <T> List<T> objects(String file, Class<T> kind) {
        KubernetesSerialization json = new KubernetesSerialization();
        return text(file)
                .lines()
                .<Object>map(json::unmarshal)
                .filter(kind::isInstance)
                .map(kind::cast)
                .toList();
    }

    public static Frontend tcp(String address, int port) {
        return Frontend.parse(
                address != null && address.contains(":") ? IpFamily.IPv6 : IpFamily.IPv4,
                "tcp",
                address,
                Integer.toString(port));
    }
}
