package dev.flushpoint.dataplane.rules;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An address and port at which a Service is reached.
 *
 * @param address null for a NodePort, which is open on the node's own addresses
 */
public record Frontend(
        IpFamily family, Protocol protocol, @Nullable InetAddress address, int port) {
    /** The protocols of a Service port. */
    public enum Protocol {
        TCP(6),
        UDP(17),
        SCTP(132);

        private final int number;

        Protocol(int number) {
            this.number = number;
        }

        public int number() {
            return number;
        }

        /** By name in any case, or by number, as tools print it where there is no /etc/protocols. */
        public static Optional<Protocol> of(String text) {
            return Stream.of(values())
                    .filter(each -> each.name().equalsIgnoreCase(text)
                            || Integer.toString(each.number).equals(text))
                    .findFirst();
        }
    }

    /** Parses a frontend from the words of a rule. */
    public static Frontend parse(IpFamily family, String protocol, @Nullable String address, String port) {
        try {
            Protocol known = Protocol.of(protocol).orElseThrow(IllegalArgumentException::new);
            InetAddress ip = address == null ? null : InetAddress.ofLiteral(address);
            return new Frontend(family, known, ip, Integer.parseInt(port));
        } catch (IllegalArgumentException e) {
            throw new RuleParseException("a Service address", protocol + " " + address + " " + port);
        }
    }

    /** The frontends that a packet to this address could be for, in kube-proxy's order. */
    public static Stream<Frontend> candidates(int protocol, InetSocketAddress to, Predicate<InetAddress> local) {
        IpFamily family = IpFamily.of(to.getAddress());
        return Stream.of(Protocol.values())
                .filter(each -> each.number == protocol)
                .flatMap(each -> Stream.of(
                        new Frontend(family, each, to.getAddress(), to.getPort()),
                        new Frontend(family, each, null, to.getPort())))
                .filter(frontend -> frontend.address != null || local.test(to.getAddress()));
    }

    /** Parses {@code 10.0.0.1:80} or {@code [fd00::1]:80}. */
    public static InetSocketAddress backend(String text) {
        try {
            HostAndPort parts = HostAndPort.fromString(text);
            return new InetSocketAddress(InetAddress.ofLiteral(parts.getHost()), parts.getPortOrDefault(-1));
        } catch (IllegalArgumentException e) {
            throw new RuleParseException("a backend's address", text);
        }
    }

    public static String format(InetSocketAddress address) {
        return InetAddresses.toUriString(address.getAddress()) + ":" + address.getPort();
    }

    /** The same port with no address, which is how a NodePort is written. */
    public Frontend atAnyAddress() {
        return new Frontend(family, protocol, null, port);
    }

    @Override
    public String toString() {
        return (address == null ? family + " NodePort " + port : format(new InetSocketAddress(address, port))) + "/"
                + protocol;
    }
}
