package dev.flushpoint.cli.command;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.cli.base.CliException;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Builds an experiment from flags. The values are sent unchecked, and the API server validates them. A subclass is
 * found through {@link java.util.ServiceLoader}, so that a new kind needs no edit in a shared file.
 */
public abstract class ExperimentFlagsCommand extends CreateAndWaitCommand {
    @Parameters(arity = "0..*", paramLabel = "NODE", description = "Nodes by name. Or give --selector.")
    private List<String> nodes = new ArrayList<>();

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "SELECTOR",
            description = "Nodes by label, such as 'pool=web,zone in (a,b)'.")
    private @Nullable String selector;

    @Option(names = "--count", paramLabel = "N", description = "How many of the selector's nodes to pick. Default: 1.")
    private @Nullable Integer count;

    @Option(
            names = "--service",
            paramLabel = ServiceFlag.FORM,
            description = "The Service to probe. Default: the chart's echo Service.")
    private @Nullable String service;

    @Option(names = "--probe-interval", paramLabel = "TIME", description = "The time between probes. Default: 20ms.")
    private @Nullable String probeInterval;

    @Option(names = "--probe-timeout", paramLabel = "TIME", description = "When a probe is lost. Default: 500ms.")
    private @Nullable String probeTimeout;

    @Option(
            names = "--http-path",
            paramLabel = "PATH",
            description = "GET this path, and expect 2xx or 3xx. Default: a TCP connect.")
    private @Nullable String httpPath;

    @Option(names = "--baseline", paramLabel = "TIME", description = "How long to probe before the fault. Default: 3s.")
    private @Nullable String baseline;

    @Option(names = "--witness", paramLabel = "NODE", description = "An untouched node that probes too.")
    private @Nullable String witness;

    @Option(
            names = "--abort-if-down",
            paramLabel = ServiceFlag.GUARD_FORM,
            description = "End the fault if this Service is down for TIME (default: 2s). May be repeated.")
    private List<String> guards = new ArrayList<>();

    @Option(names = "--name", paramLabel = "NAME", description = "The experiment's name. Default: a generated one.")
    private @Nullable String name;

    @Option(
            names = "--ttl-after-finished",
            paramLabel = "TIME",
            description = "Delete the experiment this long after it ends. Default: it stays.")
    private @Nullable String ttlAfterFinished;

    @Option(names = "--dry-run", description = "Report the plan, and touch nothing.")
    private boolean dryRun;

    @Option(
            names = "--accept-restarts",
            description = "Run even if the fault could get containers or the CNI's agent restarted.")
    private @Nullable Boolean acceptRestarts;

    public abstract Class<?> kind();

    /** Adds the kind's own fields to the spec. A field that is set to null is left out. */
    protected abstract void fill(ObjectNode spec);

    /** For a kind whose nodes only observe. */
    protected final void refuseWitness() {
        if (witness != null) {
            throw CliException.usage("every node of this kind only observes. Give the witness as another NODE.");
        }
    }

    @Override
    final List<GenericKubernetesResource> manifests(KubernetesClient client) {
        return manifests(client.getNamespace());
    }

    final List<GenericKubernetesResource> manifests(String namespace) {
        String verb = getClass().getAnnotation(CommandLine.Command.class).name();
        return List.of(manifest(kind(), name, verb + "-", spec(namespace)));
    }

    private ObjectNode spec(String namespace) {
        ObjectNode spec = JsonNodeFactory.instance
                .objectNode()
                .put("dryRun", dryRun)
                .put("acceptRestarts", acceptRestarts)
                .put("baseline", baseline)
                .put("witness", witness)
                .put("ttlAfterFinished", ttlAfterFinished);
        spec.set("nodes", nodeChoice());
        if (service != null) {
            spec.set("service", ServiceFlag.service(service, namespace));
        }
        ObjectNode probes = spec.objectNode()
                .put("interval", probeInterval)
                .put("timeout", probeTimeout)
                .put("httpPath", httpPath)
                .removeNulls();
        if (!probes.isEmpty()) {
            spec.set("probes", probes);
        }
        guards.forEach(guard -> spec.withArrayProperty("abortIfDown").add(ServiceFlag.guard(guard, namespace)));
        fill(spec);
        return spec.removeNulls();
    }

    private ObjectNode nodeChoice() {
        if (nodes.isEmpty() == (selector == null)) {
            throw CliException.usage("give either one NODE or more, or --selector.");
        }
        ObjectNode choice = JsonNodeFactory.instance.objectNode();
        if (selector != null) {
            choice.set("selector", SelectorFlag.parse(selector));
            return choice.put("count", count).removeNulls();
        }
        if (count != null) {
            throw CliException.usage("--count goes with --selector. Every NODE that you name is used.");
        }
        nodes.forEach(choice.putArray("names")::add);
        return choice;
    }
}
