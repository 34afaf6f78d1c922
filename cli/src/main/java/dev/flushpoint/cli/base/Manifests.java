package dev.flushpoint.cli.base;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.CoercionAction;
import com.fasterxml.jackson.databind.cfg.CoercionInputShape;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.type.LogicalType;
import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Reads YAML or JSON manifests. They stay untyped, so that the API server can reject a mistyped field. */
public final class Manifests {
    private static final String API_VERSION = Names.GROUP + "/" + Names.VERSION;

    /** The metadata is typed. Without this, the label {@code on} would quietly become "true", and 010 "8". */
    private static final ObjectMapper STRICT = JsonMapper.builder()
            .withCoercionConfig(
                    LogicalType.Textual,
                    text -> text.setCoercion(CoercionInputShape.Boolean, CoercionAction.Fail)
                            .setCoercion(CoercionInputShape.Integer, CoercionAction.Fail)
                            .setCoercion(CoercionInputShape.Float, CoercionAction.Fail))
            .build();

    private Manifests() {}

    /** @param source the file's name, for error messages */
    public static List<GenericKubernetesResource> read(InputStream file, String source) throws IOException {
        List<GenericKubernetesResource> found = new ArrayList<>();
        for (JsonNode document : Documents.read(file, source)) {
            add(document, source, found);
        }
        if (found.isEmpty()) {
            throw CliException.usage(source + " holds no manifest.");
        }
        return found;
    }

    private static void add(JsonNode document, String source, List<GenericKubernetesResource> found)
            throws JsonProcessingException {
        String which = "document %d of %s".formatted(found.size() + 1, source);
        if (document.path("items").isArray()) {
            for (JsonNode item : document.path("items")) {
                add(withKindOfList(item, document), source, found);
            }
        } else if (document.hasNonNull("kind")
                && document.hasNonNull("metadata")
                && document.path("apiVersion").asText().equals(API_VERSION)) {
            try {
                found.add(STRICT.treeToValue(document, GenericKubernetesResource.class));
            } catch (JsonMappingException e) {
                String field = e.getPath().stream()
                        .map(JsonMappingException.Reference::getFieldName)
                        .filter(Objects::nonNull)
                        .collect(joining("."));
                throw CliException.usage(
                        "%s in %s has the wrong type. Quote a string that looks like a number or a boolean."
                                .formatted(field, which));
            }
        } else {
            throw CliException.usage("%s needs a kind, metadata and apiVersion: %s. Apply other resources with kubectl."
                    .formatted(which, API_VERSION));
        }
    }

    /** The items of a list of one kind, such as ProxyOutageExperimentList, need not repeat it. */
    private static JsonNode withKindOfList(JsonNode item, JsonNode list) {
        return item instanceof ObjectNode fields && !item.has("kind") && !item.has("apiVersion")
                ? fields.deepCopy()
                        .put("apiVersion", list.path("apiVersion").asText())
                        .put("kind", list.path("kind").asText().replaceFirst("List$", ""))
                : item;
    }
}
