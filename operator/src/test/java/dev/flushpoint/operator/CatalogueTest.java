package dev.flushpoint.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.registry.Kinds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keeps the files that list every kind up to date. {@code make docs} rewrites them. */
class CatalogueTest {
    /** A ConfigMap key cannot hold a wildcard, so each kind needs a key of its own. */
    @Test
    void theArgoCdExampleCoversEveryKind() throws IOException {
        Path example = Path.of("../examples/gitops/argocd-health.yaml");
        String script = Files.readString(example).replaceAll("(?m)^.*: \\*check\n", "");
        String text = script
                + Stream.concat(Kinds.EXPERIMENTS.stream().map(Class::getSimpleName), Stream.of("ServiceDiagnosis"))
                        .filter(kind -> !script.contains("_" + kind + ":"))
                        .map(kind -> "  resource.customizations.health.flushpoint.dev_" + kind + ": *check\n")
                        .collect(Collectors.joining());
        if (Boolean.getBoolean("writeDocs")) {
            Files.writeString(example, text);
        }
        assertThat(example).as("run 'make docs'").hasContent(text);
    }
}
