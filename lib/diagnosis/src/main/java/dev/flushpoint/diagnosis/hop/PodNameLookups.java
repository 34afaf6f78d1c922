package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.ProbeResults.ClientView;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.request.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reports the lookups of the Service's name that were made with a pod's own resolv.conf. */
record PodNameLookups(DiagnosisInput input, Check.Report report, FindingType dnsNotAnswering) {
    static final FindingType BLOCKED = FindingType.error(
            "DnsUnreachableFromPod",
            "A pod's DNS queries do not reach its name server, or the answers do not come back.");

    static final FindingType NODE_LOCAL = FindingType.info(
            "NodeLocalDnsCache", "A pod's DNS queries go to a cache on its node, and not straight to the cluster DNS.");

    static final List<FindingType> CODES = Stream.concat(Stream.of(BLOCKED, NODE_LOCAL), NameAnswers.CODES.stream())
            .toList();

    void run() {
        List<Seen> failures = ProbeResults.failures(input);
        reportBlocked(failures);
        List<String> caches = new ArrayList<>();
        for (ClientView client : ProbeResults.clientViews(input)) {
            PodView view = client.view();
            if (view.nodeLocalDns() != null) {
                caches.add("%s on %s answers for %s".formatted(view.nodeLocalDns(), client.node(), view.pod()));
            }
            boolean resolves = view.name() != null && view.name().answer().reply() == Reply.Found;
            if (!Clients.usesClusterDns(client.pod()) && !resolves) {
                boolean onHost = Clients.hostNetwork(client.pod());
                String policy = client.pod().getSpec().getDnsPolicy() + (onHost ? " on the host's network" : "");
                report.add(
                        NameAnswers.UNRESOLVED.unless(!input.clients().asked()
                                || input.request().target().form() != Target.Form.Name),
                        "%s has the dnsPolicy %s, so it uses its node's resolv.conf".formatted(view.pod(), policy),
                        "If the pod needs Services' names, set its dnsPolicy to %s."
                                .formatted(onHost ? "ClusterFirstWithHostNet" : "ClusterFirst"));
            } else if (view.name() != null) {
                // One pod's finding is enough, since the others' would be alike.
                if (new NameAnswers(input, report, view.pod(), view.name()).reportFault()) {
                    break;
                }
            } else if (input.clients().asked()
                    && view.probes().stream().noneMatch(probe -> probe.to() == Destination.DNS)) {
                report.missing(client.node(), "the resolv.conf of %s was not read".formatted(view.pod()));
            }
        }
        report.add(NODE_LOCAL, caches, "If names are slow or stale, read that cache's log first.");
    }

    private void reportBlocked(List<Seen> failures) {
        List<Seen> blocked =
                failures.stream().filter(seen -> seen.to() == Destination.DNS).toList();
        Optional<TraceReader.Result> traced = TraceReader.read(input, blocked);
        Cause cause = traced.map(TraceReader.Result::cause).orElse(null);
        if (blocked.isEmpty()) {
            return;
        }
        if (blocked.stream().allMatch(Seen::deniedByPolicy) && (cause == null || cause.couldBeAPolicy())) {
            report.skip(null, "a NetworkPolicy denies the pod's DNS queries");
        } else if (traced.isEmpty() && failures.size() > blocked.size()) {
            report.skip(null, "the pod's name server does not answer, and its connections to the Service fail too");
        } else if (input.clients().dnsService() != null
                && input.clients().dnsPods().isEmpty()) {
            report.add(
                    dnsNotAnswering,
                    "the cluster DNS's Service has no Ready pod",
                    "Ask an administrator to check the cluster DNS's pods.");
        } else if (cause != null) {
            String evidence = traced.orElseThrow().evidence(!input.clients().asked());
            String remedy = traced.get().remedy();
            if (input.clients().isDnsServer(blocked.getFirst().probe().address())) {
                report.add(BLOCKED, evidence, remedy);
            } else {
                String where = input.clients()
                        .dnsServer()
                        .map(", which is at "::concat)
                        .orElse("");
                report.add(
                        BLOCKED,
                        List.of("the nameserver in the pod's resolv.conf is not the cluster DNS" + where, evidence),
                        "Check the pod's dnsPolicy and dnsConfig, and that this name server runs. " + remedy);
            }
        } else {
            report.add(
                    BLOCKED.unless(traced.isPresent()),
                    List.of(
                            blocked.getFirst().text(true),
                            traced.isPresent() ? "every query then worked in the trace" : TraceReader.whyNone(input)),
                    "Ask an administrator about the node's firewall and the cluster DNS's pods.");
        }
    }
}
