package dev.flushpoint.cli.base;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/** Reads YAML or JSON manifests. They stay untyped, so that the API server can reject a mistyped field. */
public final class Manifests {
    private static final ObjectMapper JSON = new ObjectMapper().enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);

    private Manifests() {}

    /** @param source the file's name, for error messages */
    public static List<GenericKubernetesResource> read(byte[] bytes, String source) {
        List<GenericKubernetesResource> found = new ArrayList<>();
        try (Reader reader = new YamlUnicodeReader(new ByteArrayInputStream(bytes))) {
            documents(reader.readAllAsString(), source).forEach(document -> add(document, source, found));
        } catch (IOException | YamlEngineException | IllegalArgumentException e) {
            throw CliException.usage("%s is not a valid manifest: %s".formatted(source, e.getMessage()));
        }
        if (found.isEmpty()) {
            throw CliException.usage(source + " holds no manifest.");
        }
        return found;
    }

    /** JSON may be indented with tabs, which YAML forbids. */
    private static Iterable<Object> documents(String text, String source) {
        try {
            return JSON.readerFor(Map.class).readValues(text).readAll();
        } catch (IOException notJson) {
            return new Load(LoadSettings.builder().setLabel(source).build()).loadAllFromString(text);
        }
    }

    private static void add(@Nullable Object document, String source, List<GenericKubernetesResource> found) {
        if (document instanceof Map<?, ?> fields && fields.get("items") instanceof List<?> items) {
            items.forEach(item -> add(item, source, found));
        } else if (document instanceof Map<?, ?> fields
                && fields.get("kind") != null
                && (Names.GROUP + "/" + Names.VERSION).equals(fields.get("apiVersion"))
                && fields.get("metadata") != null) {
            found.add(new KubernetesSerialization().convertValue(fields, GenericKubernetesResource.class));
        } else if (document != null) {
            throw CliException.usage(
                    "document %d of %s needs a kind, metadata and apiVersion: %s/%s. Apply other resources with kubectl."
                            .formatted(found.size() + 1, source, Names.GROUP, Names.VERSION));
        }
    }
}
