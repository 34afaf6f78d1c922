package dev.flushpoint.agent.watch.bundle;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.RoutingRule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A node's network configuration as text, in the words of {@code ip} and {@code sysctl}. */
record NetworkText(NetworkStack stack) {
    private static final Path SYSCTLS = Path.of("/proc/sys");

    /** Such as tcp_fastopen_key and stable_secret. */
    private static final Pattern SECRET = Pattern.compile("key|secret");

    String links() {
        return lines(stack.links().stream()
                .map(link -> "%d: %s %s %s mtu %d %s%s%s%s"
                        .formatted(
                                link.index(),
                                link.name(),
                                link.kind().isEmpty() ? "device" : link.kind(),
                                link.mac(),
                                link.mtu(),
                                link.up() ? "UP" : "DOWN",
                                link.carrier() ? "" : " NO-CARRIER",
                                link.master() == 0 ? "" : " master " + stack.linkName(link.master()),
                                link.port() == null ? "" : " " + link.port())));
    }

    String routes() {
        return lines(Stream.of(IpFamily.values())
                .flatMap(family -> Stream.of(
                                Stream.of("# " + family + " routes"),
                                stack.routes(family).stream().map(stack::text),
                                Stream.of("# " + family + " rules"),
                                stack.rules(family).stream().map(RoutingRule::text))
                        .flatMap(part -> part)));
    }

    String neighbours() {
        return lines(Stream.of(IpFamily.values())
                .flatMap(family -> stack.neighbours(family).stream())
                .map(entry -> "%s dev %s %s"
                        .formatted(
                                InetAddresses.toAddrString(entry.address()),
                                stack.linkName(entry.device()),
                                entry.unanswered() ? "FAILED" : "lladdr " + entry.mac())));
    }

    String counters() {
        return lines(stack.counters().entrySet().stream().map(counter -> counter.getKey() + " " + counter.getValue()));
    }

    static String sysctls() throws IOException {
        try (Stream<Path> files = Files.walk(SYSCTLS.resolve("net"))) {
            return lines(files.filter(file -> Files.isRegularFile(file)
                            && !SECRET.matcher(file.getFileName().toString()).find())
                    .sorted()
                    .flatMap(NetworkText::sysctl));
        }
    }

    private static Stream<String> sysctl(Path file) {
        try {
            return Files.readAllLines(file).stream()
                    .map(value -> SYSCTLS.relativize(file).toString().replace('/', '.') + " = " + value);
        } catch (IOException writeOnly) {
            return Stream.empty();
        }
    }

    static String lines(Stream<String> lines) {
        return lines.map(line -> line + "\n").collect(Collectors.joining());
    }
}
