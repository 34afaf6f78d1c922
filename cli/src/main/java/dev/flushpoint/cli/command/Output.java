package dev.flushpoint.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesList;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

final class Output {
    enum Format {
        json,
        yaml
    }

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "Print the resources as json or yaml.")
    private @Nullable Format format;

    boolean forPeople() {
        return format == null;
    }

    Terminal terminal() {
        return new Terminal(forPeople());
    }

    /** Prints a single object by itself, and any other number of objects as a List, as kubectl does. */
    void print(List<? extends HasMetadata> objects, boolean alwaysList) {
        objects.forEach(object -> object.getMetadata().setManagedFields(List.of()));
        KubernetesList list = new KubernetesList("v1", List.<HasMetadata>copyOf(objects), "List", null);
        print(objects.size() == 1 && !alwaysList ? objects.getFirst() : list);
    }

    void print(Object value) {
        KubernetesSerialization text = new KubernetesSerialization();
        if (format == Format.yaml) {
            System.out.println(text.asYaml(value).stripTrailing());
        } else if (format == Format.json) {
            System.out.println(text.convertValue(value, JsonNode.class).toPrettyString());
        }
    }
}
