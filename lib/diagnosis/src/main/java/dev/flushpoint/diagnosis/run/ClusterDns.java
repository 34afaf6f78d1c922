package dev.flushpoint.diagnosis.run;

import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds the cluster DNS's Service, for the agents, the operator and the plugin alike. The API does not say which one
 * it is. Labels play no part, since any tenant could copy them and so receive other namespaces' lookups.
 */
public final class ClusterDns {
    /** The name that most distributions use. It is also the answer when nothing is found. */
    public static final String USUAL = "kube-system/kube-dns";

    public static final int PORT = 53;

    private static final String SYSTEM = "kube-system";
    private static final String API_SERVICE = "default/kubernetes";
    /** By convention the cluster DNS has the tenth address of the Service range. The API's Service has the first. */
    private static final BigInteger AFTER_API_SERVICE = BigInteger.valueOf(9);

    private ClusterDns() {}

    /**
     * A Service that has a ClusterIP.
     *
     * @param name as {@code namespace/name}
     * @param servesDns whether it has the UDP port 53
     */
    public record Candidate(String name, InetAddress clusterIp, boolean servesDns) {
        private BigInteger number() {
            return new BigInteger(1, clusterIp.getAddress());
        }
    }

    /** Returns the cluster DNS among all Services, as {@code namespace/name}. */
    public static String among(List<Candidate> all) {
        return choose(
                all.stream().filter(each -> each.name.startsWith(SYSTEM + "/")).toList(), () -> all);
    }

    /** The same from the API. It takes one request where the name is the usual one. */
    static String find(KubernetesClient client) {
        var system = client.services().inNamespace(SYSTEM);
        return system.withName("kube-dns").get() != null
                ? USUAL
                : choose(
                        candidates(OptionalReads.pages(system)),
                        () -> candidates(OptionalReads.pages(client.services().inAnyNamespace())));
    }

    /**
     * Of several name servers in kube-system, the cluster DNS has the lowest address. Its address is fixed, since
     * kubelet must know it, and Kubernetes keeps the start of the range for fixed addresses.
     */
    private static String choose(List<Candidate> system, Supplier<List<Candidate>> all) {
        return system.stream()
                .filter(each -> each.name.equals(USUAL))
                .findFirst()
                .or(() -> system.stream().filter(Candidate::servesDns).min(Comparator.comparing(Candidate::number)))
                .or(() -> atConventionalAddress(all.get()))
                .map(Candidate::name)
                .orElse(USUAL);
    }

    private static Optional<Candidate> atConventionalAddress(List<Candidate> all) {
        return all.stream()
                .filter(each -> each.name.equals(API_SERVICE))
                .map(api -> api.number().add(AFTER_API_SERVICE))
                .flatMap(address -> all.stream()
                        .filter(each -> each.servesDns && each.number().equals(address)))
                .findFirst();
    }

    private static List<Candidate> candidates(Stream<Service> services) {
        return services.flatMap(service -> service.getSpec().getClusterIPs().stream()
                        .findFirst()
                        .filter(ip -> !ip.equals("None"))
                        .map(ip -> new Candidate(
                                DiagnosisInput.qualifiedNameOf(service), InetAddress.ofLiteral(ip), servesDns(service)))
                        .stream())
                .toList();
    }

    private static boolean servesDns(Service service) {
        return service.getSpec().getPorts().stream()
                .anyMatch(port -> port.getPort() == PORT && "UDP".equals(port.getProtocol()));
    }
}
