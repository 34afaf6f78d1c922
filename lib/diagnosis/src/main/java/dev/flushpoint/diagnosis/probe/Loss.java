package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.Attempts.Share;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Pod;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The counted connections of a diagnosis, or its DNS queries: how many failed, and what the failures share. */
public final class Loss {
    /** For an interval that holds the true rate 95 times in 100. */
    private static final double Z = 1.96;

    private static final int BACKENDS_SHOWN = 50;

    private final DiagnosisInput input;
    private final boolean dns;
    /** By the client's node. */
    private final Map<String, Attempts> counts = new TreeMap<>();

    private final Map<InetAddress, Pod> pods = new HashMap<>();

    private Loss(DiagnosisInput input, boolean dns) {
        this.input = input;
        this.dns = dns;
        input.answers()
                .forEach((node, answer) -> answer.counts().stream()
                        .filter(count -> (count.to() == Destination.DNS) == dns
                                && (!input.request().inside() || answer.view() != null))
                        .forEach(count -> counts.put(node, count)));
        (dns ? input.clients().dnsPods() : input.readyBackends())
                .forEach(pod -> DiagnosisInput.ips(pod).forEach(ip -> pods.put(InetAddress.ofLiteral(ip), pod)));
    }

    public static Loss ofConnections(DiagnosisInput input) {
        return new Loss(input, false);
    }

    public static Loss ofDnsQueries(DiagnosisInput input) {
        return new Loss(input, true);
    }

    public int sent() {
        return counts.values().stream().mapToInt(Attempts::sent).sum();
    }

    public int failed() {
        return counts.values().stream().mapToInt(Attempts::failed).sum();
    }

    /** By pod, those that are still backends. */
    public List<Share> byPod() {
        return byBackend(DiagnosisInput::nameOf);
    }

    private List<Share> byBackend(Function<Pod, String> name) {
        return merged(counts.values().stream()
                .flatMap(count -> count.backends().stream())
                .filter(share -> !share.name().equals(Attempts.UNKNOWN_BACKEND))
                .flatMap(share ->
                        Optional.ofNullable(pods.get(Addresses.ipOf(share.name())))
                                .map(name)
                                .map(share::named)
                                .stream()));
    }

    private static List<Share> merged(Stream<Share> shares) {
        return List.copyOf(
                shares.collect(Collectors.toMap(Share::name, share -> share, Share::plus, LinkedHashMap::new))
                        .values());
    }

    private List<Share> numbered(Function<Attempts, List<Share>> shares) {
        return merged(counts.values().stream()
                .flatMap(count -> shares.apply(count).stream())
                .sorted(Comparator.comparingInt(share -> Integer.parseInt(share.name()))));
    }

    /** For the status, with the pods by name and node. */
    public Optional<Attempts> total() {
        Stream<Share> unknown = counts.values().stream()
                .flatMap(count -> count.backends().stream())
                .filter(share -> share.name().equals(Attempts.UNKNOWN_BACKEND));
        List<Share> backends = Stream.concat(byBackend(DiagnosisInput::withNode).stream(), merged(unknown).stream())
                .sorted(Comparator.comparingDouble((Share share) -> -(double) share.failed() / share.sent())
                        .thenComparingLong(share -> -share.medianMicros()))
                .limit(BACKENDS_SHOWN)
                .toList();
        return counts.values().stream()
                .findFirst()
                .map(first -> new Attempts(
                        first.to(),
                        sent(),
                        failed(),
                        backends,
                        numbered(Attempts::sourcePorts),
                        numbered(Attempts::seconds)));
    }

    /** With no failure, the rate is below 3 in n, 95 times in 100. */
    public Optional<String> bound() {
        String reached = byPod().isEmpty()
                ? ""
                : " to %d of %d backends"
                        .formatted(byPod().size(), input.readyBackends().size());
        return failed() > 0 || sent() < 30
                ? Optional.empty()
                : Optional.of("%d connections%s worked, so loss is under %s."
                        .formatted(sent(), reached, percent(3.0 / sent())));
    }

    /** The rate and the common factor, in sentences. Empty if none failed, or if all did. */
    public Optional<String> rate() {
        if (failed() == sent() || (failed() == 0 && factor().isEmpty())) {
            return Optional.empty();
        }
        // Wilson's interval holds for small counts too.
        double centre = (failed() + Z * Z / 2) / (sent() + Z * Z);
        double half = Z * Math.sqrt((double) failed() * (sent() - failed()) / sent() + Z * Z / 4) / (sent() + Z * Z);
        return Optional.of("%d of %d %s failed (%s, between %s and %s). %s"
                .formatted(
                        failed(),
                        sent(),
                        dns ? "DNS queries" : "connections",
                        percent((double) failed() / sent()),
                        percent(Math.max(0, centre - half)),
                        percent(centre + half),
                        factor().orElse("No common factor shows.")));
    }

    private static String percent(double share) {
        return String.format(Locale.ROOT, share > 0 && share < 0.001 ? "%.2f%%" : "%.1f%%", share * 100);
    }

    /**
     * Of the places and addresses, the factor that is least likely to be chance. The source ports are independent of
     * those.
     */
    public Optional<String> factor() {
        List<PodProbe> probes = Stream.concat(
                        ProbeResults.of(input).stream(),
                        ProbeResults.offNode(input).stream()
                                .filter(_ -> !input.request().inside()))
                .map(ProbeResults.Seen::probe)
                .filter(probe -> (probe.to() == Destination.DNS) == dns
                        && counts.values().stream().anyMatch(count -> count.to() == probe.to()))
                .toList();
        Map<String, List<Share>> kinds = new LinkedHashMap<>();
        kinds.put(dns ? "to the DNS pod " : "to ", byBackend(DiagnosisInput::withNode));
        kinds.put("to the pods on ", byBackend(pod -> pod.getSpec().getNodeName()));
        kinds.put(
                "from ",
                counts.entrySet().stream()
                        .map(client -> new Share(
                                client.getKey(),
                                client.getValue().sent(),
                                client.getValue().failed(),
                                0))
                        .toList());
        kinds.put(
                "over ",
                byAddress(
                        probes.stream(),
                        address -> Family.of(Addresses.ipOf(address)).name()));
        kinds.put("at ", byAddress(probes.stream().filter(probe -> probe.to() != Destination.Backend), this::withNode));
        Optional<String> place = kinds.entrySet().stream()
                .flatMap(kind ->
                        CommonFactor.among(kind.getValue()).map(found -> Map.entry(kind.getKey(), found)).stream())
                .min(Comparator.comparingDouble(kind -> kind.getValue().chance()))
                .map(kind -> text(
                        kind.getValue(), kind.getKey() + names(kind.getValue().shares())));
        Optional<String> ports = CommonFactor.adjacent(numbered(Attempts::sourcePorts))
                .map(found -> text(found, "from the source ports " + range(found.shares())));
        return Stream.concat(place.stream(), ports.stream()).reduce((first, second) -> first + " " + second);
    }

    private static List<Share> byAddress(Stream<PodProbe> probes, UnaryOperator<String> name) {
        return merged(probes.map(probe -> new Share(name.apply(probe.address()), probe.sent(), probe.failed(), 0)));
    }

    private String withNode(String address) {
        return address + input.request().nodeAt(address).map(" of "::concat).orElse("");
    }

    private static String names(List<Share> shares) {
        return Text.some(shares.stream().map(Share::name).sorted().toList());
    }

    private static String range(List<Share> ports) {
        return ports.getFirst().name() + "-"
                + (Integer.parseInt(ports.getLast().name()) + Attempts.PORTS_OF_A_SHARE - 1);
    }

    private static String text(CommonFactor.Found found, String factor) {
        return "%d of %d failed %s, and %d of the other %d."
                .formatted(
                        found.failed(),
                        found.sent(),
                        factor,
                        found.rest().failed(),
                        found.rest().sent());
    }
}
