package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.temporary.AgentImageFlags;
import dev.flushpoint.cli.temporary.TemporaryAgents;
import dev.flushpoint.cli.temporary.TemporaryInspections;
import dev.flushpoint.cli.view.AttemptsReport;
import dev.flushpoint.cli.view.Terminal;
import dev.flushpoint.diagnosis.run.DiagnosisRun;
import dev.flushpoint.diagnosis.run.DiagnosisSettings;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs a diagnosis inside the plugin, with the user's own rights, where no operator does. */
final class StandaloneDiagnosis {
    private static final String NO_AGENTS = "no node was asked: install the chart, or add --image";

    @Option(
            names = "--standalone",
            description =
                    "Run the checks in the plugin, and not in the operator. It does so anyway with --image, and where the CRDs are missing.")
    private boolean asked;

    @Option(
            names = "--dns-service",
            paramLabel = "NAMESPACE/NAME",
            description = "The cluster DNS, when standalone. Default: the one that is found.")
    private String dnsService = "";

    @Option(names = "--cluster-domain", paramLabel = "DOMAIN", description = "When standalone. Default: cluster.local.")
    private String clusterDomain = "cluster.local";

    @Mixin
    private final AgentImageFlags image = new AgentImageFlags();

    boolean startsAgents() {
        return image.given();
    }

    boolean needed(KubernetesClient client) {
        return asked || image.given() || !NodeDataplanes.installed(client);
    }

    /** @param timeout zero means no limit */
    ServiceDiagnosis run(KubernetesClient client, ServiceDiagnosis diagnosis, Terminal terminal, Duration timeout) {
        if (!dnsService.matches("([-a-z0-9]+/[-a-z0-9]+)?")) {
            throw CliException.usage("--dns-service '%s' is not like kube-system/kube-dns.".formatted(dnsService));
        }
        if (!Names.valid(diagnosis.getMetadata().getNamespace())) {
            throw CliException.usage("'%s' is not the name of a namespace."
                    .formatted(diagnosis.getMetadata().getNamespace()));
        }
        Instant start = Instant.now();
        diagnosis.getMetadata().setUid(UUID.randomUUID().toString());
        diagnosis.getMetadata().setGeneration(1L);
        DiagnosisSettings settings = new DiagnosisSettings(dnsService, clusterDomain, true, true, true);
        try (TemporaryAgents agents = new TemporaryAgents(client, image, terminal)) {
            DiagnosisRun run = new DiagnosisRun(
                    client,
                    settings,
                    new TemporaryInspections(client, agents),
                    Map.of(),
                    choice -> requireNonNull(choice.names()),
                    Clock.systemUTC());
            diagnosis.setStatus(
                    image.given() ? run.advance(diagnosis).status() : run.withoutAgents(diagnosis, NO_AGENTS));
            while (!diagnosis.getStatus().complete()) {
                if (timeout.isPositive() && start.plus(timeout).isBefore(Instant.now())) {
                    throw CliException.other("gave up waiting for the temporary agents, so nothing is known.");
                }
                Optional.ofNullable(diagnosis.getStatus().attempts())
                        .ifPresent(sofar -> terminal.progress(AttemptsReport.sofar(sofar), List::of, false));
                LockSupport.parkNanos(DiagnosisRun.POLL.toNanos());
                diagnosis.setStatus(run.advance(diagnosis).status());
            }
        }
        terminal.progress("", List::of, true);
        return diagnosis;
    }
}
