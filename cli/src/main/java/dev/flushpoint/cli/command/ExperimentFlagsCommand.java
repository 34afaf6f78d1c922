package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Names;
import dev.flushpoint.cli.base.CliException;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Builds an experiment from flags. The values are sent unchecked, and the API server validates them. */
public abstract class ExperimentFlagsCommand extends CreateAndWaitCommand {
    @Parameters(arity = "1..*", paramLabel = "NODE", description = "Nodes that have opted in.")
    private List<String> nodes = new ArrayList<>();

    @Option(
            names = "--service",
            paramLabel = "[NAMESPACE/]NAME[:PORT]",
            description = "The Service to probe. Default: the chart's echo Service.")
    private @Nullable String service;

    @Option(names = "--name", paramLabel = "NAME", description = "The experiment's name. Default: a generated one.")
    private @Nullable String name;

    @Option(names = "--dry-run", description = "Report the plan, and touch nothing.")
    private boolean dryRun;

    protected abstract Class<?> kind();

    protected abstract void fill(ObjectNode spec);

    @Override
    final List<GenericKubernetesResource> manifests(String namespace) {
        ObjectNode spec = JsonNodeFactory.instance.objectNode().put("dryRun", dryRun);
        nodes.forEach(spec.putObject("nodes").putArray("names")::add);
        if (service != null) {
            Matcher parts =
                    Pattern.compile("(?:([^/:]+)/)?([^/:]+)(?::([^/:]+))?").matcher(service);
            if (!parts.matches()) {
                throw CliException.usage("--service '%s' is not like shop/web:80.".formatted(service));
            }
            ObjectNode ref = spec.putObject("service")
                    .put("namespace", requireNonNullElse(parts.group(1), namespace))
                    .put("name", parts.group(2));
            Optional.ofNullable(parts.group(3))
                    .ifPresent(port -> ref.putPOJO("port", port.matches("\\d{1,9}") ? Integer.valueOf(port) : port));
        }
        fill(spec);
        spec.removeNulls();
        CommandLine.Command command = getClass().getAnnotation(CommandLine.Command.class);
        return List.of(new GenericKubernetesResourceBuilder()
                .withApiVersion(Names.GROUP + "/" + Names.VERSION)
                .withKind(kind().getSimpleName())
                .withNewMetadata()
                .withName(name)
                .withGenerateName(name == null ? command.name() + "-" : null)
                .endMetadata()
                .addToAdditionalProperties("spec", spec)
                .build());
    }
}
