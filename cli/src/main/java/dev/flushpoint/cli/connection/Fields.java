package dev.flushpoint.cli.connection;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.cli.base.CliException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One mapping of a kubeconfig. A field that is absent or null reads as empty. An error names the field and never its
 * value, which may be a credential.
 *
 * @param owner what the mapping belongs to, as in "the user 'a' in FILE"
 * @param prefix the path from the owner to this mapping, as in "exec."
 * @param folder what relative paths start from
 */
record Fields(JsonNode node, String owner, String prefix, Path folder) {

    /** A field that the plugin does not know might change kubectl's identity or trust, so it is not passed over. */
    void allowOnly(String... names) {
        for (String name : names()) {
            if (has(name) && !Set.of(names).contains(name)) {
                throw refusal(name, "is not a field that the plugin knows. Correct or remove it");
            }
        }
    }

    List<String> names() {
        return node.properties().stream().map(Map.Entry::getKey).toList();
    }

    boolean has(String name) {
        return node.hasNonNull(name) && !"".equals(node.path(name).textValue());
    }

    String text(String name) {
        return text(name, node.path(name));
    }

    private String text(String name, JsonNode value) {
        require(name, value, value.isTextual(), "a string. Quote it");
        return value.asText("");
    }

    boolean flag(String name) {
        require(name, node.path(name), node.path(name).isBoolean(), "true or false, without quotes");
        return node.path(name).booleanValue();
    }

    List<String> texts(String name) {
        return items(name).stream().map(item -> text(name, item)).toList();
    }

    Fields mapping(String name) {
        return mapping(name, node.path(name));
    }

    private Fields mapping(String name, JsonNode value) {
        require(name, value, value.isObject(), "a mapping");
        return new Fields(value, owner, prefix + name + ".", folder);
    }

    List<Fields> mappings(String name) {
        return items(name).stream().map(item -> mapping(name, item)).toList();
    }

    private List<JsonNode> items(String name) {
        require(name, node.path(name), node.path(name).isArray(), "a list");
        return node.path(name).valueStream().toList();
    }

    private void require(String name, JsonNode value, boolean fits, String type) {
        if (!fits && !value.isNull() && !value.isMissingNode()) {
            throw refusal(name, "must be " + type);
        }
    }

    /** As in kubectl, ".." is taken out before any link is followed. */
    Path path(String name) {
        try {
            Path path = Path.of(text(name));
            return path.isAbsolute() ? path : folder.resolve(path).normalize();
        } catch (InvalidPathException e) {
            throw refusal(name, "is not a path that can be used here. Check it, and that your locale is UTF-8");
        }
    }

    byte[] file(String name) {
        try {
            return Files.readAllBytes(path(name));
        } catch (IOException e) {
            String why = e instanceof NoSuchFileException ? "does not exist" : "cannot be read";
            throw refusal(name, "names %s, which %s".formatted(path(name), why));
        }
    }

    /** The content of the file in this field, or of the base64 in the field with "-data" added to its name. */
    Optional<byte[]> fileOrData(String name) {
        String data = name + "-data";
        if (!has(data)) {
            return has(name) ? Optional.of(file(name)) : Optional.empty();
        }
        if (has(name)) {
            throw refusal(name, "cannot stand beside %s. Remove one".formatted(data));
        }
        try {
            return Optional.of(Base64.getDecoder().decode(text(data).replaceAll("[\r\n]", "")));
        } catch (IllegalArgumentException e) {
            throw refusal(data, "is not base64");
        }
    }

    /** The name of the field that {@link #fileOrData} reads. */
    String fileOrDataName(String name) {
        return has(name + "-data") ? name + "-data" : name;
    }

    /** Checks a value of this field that is sent in a header, where a line break would start another header. */
    String headerValue(String name, String value) {
        if (value.chars().anyMatch(c -> (c < ' ' && c != '\t') || c == 0x7F)) {
            throw refusal(name, "gives a line break or a control character, which cannot be sent. Remove it");
        }
        return value;
    }

    CliException refusal(String name, String problem) {
        return CliException.usage("%s%s of %s %s.".formatted(prefix, name, owner, problem));
    }
}
