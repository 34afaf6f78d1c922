package dev.flushpoint.diagnosis.request;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceStatus;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** IP addresses and host names, as the API and people write them. */
public final class Addresses {
    private Addresses() {}

    /** Empty for a name. */
    public static Optional<InetAddress> parse(String text) {
        try {
            // Java also reads 10.1 and 8080 as addresses.
            return Optional.of(text)
                    .filter(_ -> text.matches("(\\d+\\.){3}\\d+|.*:.*"))
                    .map(InetAddress::ofLiteral);
        } catch (IllegalArgumentException name) {
            return Optional.empty();
        }
    }

    public static boolean same(String one, String other) {
        return one.equals(other)
                || parse(one)
                        .filter(address -> parse(other).equals(Optional.of(address)))
                        .isPresent();
    }

    public static boolean among(String address, Collection<String> all) {
        return all.stream().anyMatch(each -> same(address, each));
    }

    public static String withPort(String ip, int port) {
        return (ip.contains(":") ? "[" + ip + "]" : ip) + ":" + port;
    }

    public static String withoutPort(String addressAndPort) {
        return addressAndPort.replaceAll("^\\[|]?:\\d+$", "");
    }

    /** The address in {@code 10.0.0.1:80} or {@code [fd00::1]:80}. */
    public static InetAddress ipOf(String addressAndPort) {
        return InetAddress.ofLiteral(addressAndPort.substring(0, addressAndPort.lastIndexOf(':')));
    }

    public static int portOf(String addressAndPort) {
        return Integer.parseInt(addressAndPort.substring(addressAndPort.lastIndexOf(':') + 1));
    }

    public static boolean inRange(String cidr, InetAddress address) {
        int slash = cidr.indexOf('/');
        byte[] network = InetAddress.ofLiteral(cidr.substring(0, slash)).getAddress();
        int hostBits = network.length * 8 - Integer.parseInt(cidr.substring(slash + 1));
        return network.length == address.getAddress().length
                && new BigInteger(1, network)
                                .xor(new BigInteger(1, address.getAddress()))
                                .bitLength()
                        <= hostBits;
    }

    /** In a certificate and in an Ingress, a wildcard stands for exactly one label. */
    public static boolean hostFits(String pattern, String host) {
        return pattern.equalsIgnoreCase(host) || pattern.equalsIgnoreCase(host.replaceFirst("^[^.]+\\.", "*."));
    }

    /** The addresses and host names that a cloud or a balancer's controller has given the Service. */
    public static List<String> ofBalancer(Service service) {
        return Optional.ofNullable(service.getStatus()).map(ServiceStatus::getLoadBalancer).stream()
                .flatMap(balancer -> balancer.getIngress().stream())
                .flatMap(ingress ->
                        Stream.concat(Stream.ofNullable(ingress.getIp()), Stream.ofNullable(ingress.getHostname())))
                .toList();
    }

    /** The internal ones come first. */
    public static List<String> ofNode(Node node) {
        return Stream.of("InternalIP", "ExternalIP")
                .flatMap(type -> node.getStatus().getAddresses().stream()
                        .filter(address -> address.getType().equals(type)))
                .map(NodeAddress::getAddress)
                .toList();
    }
}
