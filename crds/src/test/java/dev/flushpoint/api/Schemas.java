package dev.flushpoint.api;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The generated CRDs. */
final class Schemas {
    static final boolean WRITE = Boolean.getBoolean("writeDocs");

    private Schemas() {}

    static JsonNode of(Class<?> kind) {
        try {
            return new KubernetesSerialization()
                    .unmarshal(
                            Files.readString(Path.of("target/crds", HasMetadata.getFullResourceName(kind) + "-v1.yml")),
                            JsonNode.class)
                    .at("/spec/versions/0/schema/openAPIV3Schema");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** One field, at a path like {@code status.nodes[].name}. */
    record Field(String path, JsonNode schema, boolean required) {
        JsonNode element() {
            return schema.has("items") ? schema.get("items") : schema;
        }

        String type() {
            return (schema.has("items") ? "list of " : "")
                    + element().path("type").asText("integer or string");
        }

        List<String> values() {
            return element().path("enum").valueStream().map(JsonNode::asText).toList();
        }

        Stream<Field> children() {
            String prefix = path.isEmpty() ? "" : path + (schema.has("items") ? "[]." : ".");
            return element()
                    .path("properties")
                    .propertyStream()
                    .map(child -> new Field(
                            prefix + child.getKey(),
                            child.getValue(),
                            element()
                                    .path("required")
                                    .valueStream()
                                    .anyMatch(name -> name.asText().equals(child.getKey()))));
        }

        Stream<Field> descendants() {
            return children().flatMap(child -> Stream.concat(Stream.of(child), child.descendants()));
        }
    }
}
