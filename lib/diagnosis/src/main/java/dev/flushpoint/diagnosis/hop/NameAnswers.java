package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Lookup;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Service;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Judges the answer that one pod's lookup got. */
record NameAnswers(DiagnosisInput input, Check.Report report, String pod, PodView.Resolution name) {
    static final FindingType UNRESOLVED =
            FindingType.error("NameUnknownInPod", "The Service's name does not resolve with a pod's own DNS settings.");
    private static final FindingType WRONG_ADDRESS = FindingType.error(
            "NameResolvesElsewhere", "In a pod, the Service's name resolves to an address that is not the Service's.");
    private static final FindingType TRUNCATED = FindingType.error(
            "DnsAnswerTruncated",
            "The answer is too large for UDP, and the name server does not answer on TCP port 53.");
    private static final FindingType WAITS =
            FindingType.error("DnsLookupWaits", "The name resolves only after a timeout, which is 5s by default.");
    private static final FindingType ONE_SERVER = FindingType.error(
            "DnsPodFails", "Some of the cluster DNS's pods do not give the answer that the others give.");

    static final List<FindingType> CODES = List.of(UNRESOLVED, WRONG_ADDRESS, TRUNCATED, WAITS, ONE_SERVER);

    /** Returns whether it added a finding. */
    boolean reportFault() {
        String lookup = Text.printable("%s looked up '%s' with %s".formatted(pod, name.query(), name.source()));
        List<PodView.Query> failing =
                name.byDnsPod().stream().filter(query -> !right(query.answer())).toList();
        Lookup other = name.otherLibrary();
        if (name.answer().reply() == Reply.Truncated) {
            reportTruncated(input, report, lookup);
        } else if (!failing.isEmpty() && failing.size() < name.byDnsPod().size()) {
            report.add(
                    ONE_SERVER.unless(young()
                            && failing.stream().allMatch(query -> query.answer().reply() == Reply.NotFound)),
                    failing.stream().map(this::atDnsPod).toList(),
                    "Ask an administrator to read that pod's log, to check the way to its node, and to replace it.");
        } else if (name.answer().reply() != Reply.Found) {
            reportUnresolved(lookup);
        } else if (!right(name.answer())) {
            reportElsewhere(lookup);
        } else if (!name.unanswered().isEmpty()) {
            report.add(
                    WAITS,
                    lookup,
                    unanswered(),
                    "Remove the name server or the search domain that does not answer, from the pod's dnsConfig or the node's resolv.conf. A final dot on the full name skips the search list.");
        } else if (name.library() == null && other != null && !right(other)) {
            report.add(
                    UNRESOLVED.unless(true),
                    "%s: glibc finds it, and musl, as in Alpine, gets %s".formatted(lookup, text(other)),
                    useFullName());
        } else {
            return false;
        }
        return true;
    }

    static void reportTruncated(DiagnosisInput input, Check.Report report, String lookup) {
        Service dns = input.clients().dnsService();
        boolean lacksPort = dns != null
                && dns.getSpec().getPorts().stream()
                        .noneMatch(port ->
                                port.getPort() == 53 && port.getProtocol().equals("TCP"));
        report.add(
                TRUNCATED,
                "%s, got a truncated answer, and none over TCP%s"
                        .formatted(lookup, lacksPort ? "; the cluster DNS's Service has no TCP port 53" : ""),
                lacksPort
                        ? "Ask an administrator to add TCP port 53 to the cluster DNS's Service."
                        : "Allow TCP port 53 wherever UDP port 53 is allowed: in the client's egress policies, and in the nodes' firewalls.");
    }

    /** A balancer that has only a host name can have any address. */
    private boolean right(Lookup answer) {
        List<String> own = input.ownAddresses();
        boolean known = !own.isEmpty()
                && own.stream().allMatch(address -> Addresses.parse(address).isPresent());
        // A headless Service's pods can be replaced after the lookup.
        List<String> earlier = input.found() != null && input.headless()
                ? DepartedBackends.of(input).ips()
                : List.of();
        return answer.reply() == Reply.Found
                && (!known
                        || answer.records().stream()
                                .anyMatch(record -> Addresses.among(record, own) || Addresses.among(record, earlier)));
    }

    private String atDnsPod(PodView.Query query) {
        String server = input.describe(query.server());
        return Text.printable("the DNS pod %s gives %s for %s".formatted(server, text(query.answer()), query.name()));
    }

    private Stream<String> unanswered() {
        return name.unanswered().stream()
                .map(query -> Text.printable("%s did not answer for %s".formatted(query.server(), query.name())));
    }

    private static String text(Lookup answer) {
        return answer.reply() == Reply.Found
                ? String.join(" and ", answer.records())
                : answer.reply().name();
    }

    private void reportElsewhere(String lookup) {
        String got = Text.printable("%s, and got %s instead of %s"
                .formatted(lookup, text(name.answer()), input.ownAddresses().getFirst()));
        if (name.domain() != null) {
            report.add(
                    WRONG_ADDRESS,
                    List.of(
                            got,
                            Text.printable(
                                    "the answer is for the search domain %s, which is tried first for a name with fewer dots than ndots:%d"
                                            .formatted(name.domain(), name.ndots()))),
                    "Write the full name with a final dot, or lower ndots in the pod's dnsConfig, or take that domain out of the search list.");
        } else if (input.request().way().entersFromOutside()) {
            report.add(
                    WRONG_ADDRESS.unless(true),
                    got,
                    "No agent sends to that address. If it is a proxy in front of the cluster, run the diagnosis without --from. If not, correct the DNS record.");
        } else {
            report.add(
                    WRONG_ADDRESS,
                    got,
                    "Remove the pod's hostAliases or the DNS record that hides the Service. After the Service was made anew, a cache can be the cause.");
        }
    }

    private void reportUnresolved(String lookup) {
        Lookup other = name.otherLibrary();
        List<String> evidence = new ArrayList<>(List.of("%s: %s"
                .formatted(
                        lookup,
                        name.onlyFullName()
                                ? "only the full name resolves"
                                : name.answer().reply())));
        unanswered().limit(1).forEach(evidence::add);
        if (name.library() == PodView.Library.musl && other != null && right(other)) {
            evidence.add(
                    "glibc would find it. The pod has musl, which skips the search list for a name with ndots:%d dots or more, and stops at the first empty or failed answer"
                            .formatted(name.ndots()));
        }
        Way way = input.request().way();
        String remedy = way.place() != null && !input.request().translated() && !name.onlyFullName()
                ? "A pod has a name of its own only if it is Ready, has that hostname, and has this Service as its subdomain: see the StatefulSet's serviceName."
                : way.entersFromOutside()
                        ? "Check the DNS record, and ask an administrator whether the cluster DNS reaches its upstream servers."
                        : input.external() && !name.onlyFullName()
                                ? Text.printable(
                                        "Check that the externalName %s is a DNS name that exists, and not an address or a URL."
                                                .formatted(input.spec().getExternalName()))
                                : name.onlyFullName()
                                        ? useFullName()
                                        : "Check that this name server is the cluster DNS, and ask an administrator to read its log.";
        report.add(
                UNRESOLVED.unless((young() && !name.onlyFullName())
                        || (name.answer().reply() == Reply.NoAnswer && !name.onlyFullName())),
                evidence,
                remedy);
    }

    private String useFullName() {
        return "Use %s.%s.svc.%s, or correct the search list in the pod's dnsConfig."
                .formatted(input.name(), input.namespace(), input.clients().domain());
    }

    /** A new Service is unknown to the cluster DNS for a moment, and a cache keeps that answer for up to 30s. */
    private boolean young() {
        String created = requireNonNull(input.found()).getMetadata().getCreationTimestamp();
        return created != null && Instant.parse(created).isAfter(input.now().minusSeconds(30));
    }
}
