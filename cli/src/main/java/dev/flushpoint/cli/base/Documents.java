package dev.flushpoint.cli.base;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.NumericNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.MappingStartEvent;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.parser.Parser;
import org.snakeyaml.engine.v2.parser.ParserImpl;

/**
 * Reads the YAML or JSON documents of a file as kubectl does. The library only parses: its own loader follows YAML 1.2,
 * and limits neither nesting nor what aliases expand to. No message quotes the file, which may hold credentials.
 */
public final class Documents {
    private static final int MAX_MEBIBYTES = 8;
    private static final int MAX_BYTES = MAX_MEBIBYTES << 20;
    private static final int MAX_DEPTH = 100;
    private static final int MAX_VALUES = 200_000;

    private final String source;
    private final List<JsonNode> found = new ArrayList<>();
    private final Map<String, JsonNode> anchors = new HashMap<>();
    private int linesBefore;
    private int values;
    private long characters;

    private Documents(String source) {
        this.source = source;
    }

    /**
     * @param source the file's name, for error messages
     * @return the documents that are not empty
     */
    public static List<JsonNode> read(InputStream file, String source) throws IOException {
        byte[] bytes = file.readNBytes(MAX_BYTES + 1);
        Documents documents = new Documents(source);
        if (bytes.length > MAX_BYTES) {
            throw documents.tooLarge("is larger than " + MAX_MEBIBYTES + " MiB");
        }
        boolean utf16 = bytes.length > 1 && (bytes[0] == (byte) 0xFF || bytes[0] == (byte) 0xFE);
        documents.addAll(new String(bytes, utf16 ? UTF_16 : UTF_8));
        return documents.found.stream().filter(document -> !document.isNull()).toList();
    }

    /** kubectl cuts the file at each line that starts with three dashes, so JSON and YAML can take turns. */
    private void addAll(String text) {
        for (int start = 0, end; start < text.length(); start = end) {
            int next = text.indexOf("\n---", start);
            end = next < 0 ? text.length() : next + 1;
            String part = text.substring(start, end);
            // Files that were joined keep their byte order marks.
            String plain = part.replaceFirst("\\A\uFEFF?(---[ \\t]*(?=\\r?\\n))?(\\r?\\n)?\uFEFF?", "$2");
            if (!addJson(plain)) {
                addYaml(plain.endsWith("\n") ? plain : plain + "\n");
            }
            linesBefore += (int) part.lines().count();
            count(0);
        }
    }

    /** JSON documents need no separator, and may be indented with tabs. */
    private boolean addJson(String text) {
        if (!text.stripLeading().startsWith("{")) {
            return false;
        }
        try (MappingIterator<JsonNode> stream =
                Json.MAPPER.readerFor(JsonNode.class).readValues(text)) {
            for (JsonNode document : stream.readAll()) {
                measure(document, 0);
                found.add(document);
            }
            return true;
        } catch (IOException mayBeYaml) {
            return false;
        }
    }

    private void addYaml(String text) {
        // With a smaller buffer, a long scalar takes quadratic time, and a surrogate pair can be cut in two.
        LoadSettings settings = LoadSettings.builder()
                .setBufferSize(text.length() + 1)
                .setCodePointLimit(Integer.MAX_VALUE)
                .build();
        anchors.clear();
        try {
            Parser parser = new ParserImpl(settings, new TabSkippingScanner(settings, text));
            parser.next();
            if (parser.next().getEventId() == Event.ID.DocumentStart) {
                found.add(node(parser, 0));
                parser.next();
                if (!parser.checkEvent(Event.ID.StreamEnd)) {
                    throw invalid(parser.next().getStartMark(), "a new document needs a line with --- before it");
                }
            }
        } catch (MarkedYamlEngineException e) {
            throw invalid(e.getProblemMark(), e.getProblem());
        } catch (YamlEngineException e) {
            throw invalid(Optional.empty(), String.valueOf(e.getMessage()));
        }
    }

    private JsonNode node(Parser parser, int depth) {
        NodeEvent event = (NodeEvent) parser.next();
        String anchor = event.getAnchor().map(Object::toString).orElse("");
        if (event instanceof AliasEvent) {
            JsonNode target = Optional.ofNullable(anchors.get(anchor))
                    .orElseThrow(() -> invalid(event.getStartMark(), "an alias names no anchor that ends before it"));
            measure(target, depth);
            return target;
        }
        anchors.remove(anchor);
        JsonNode node;
        if (event instanceof ScalarEvent scalar) {
            count(scalar.getValue().length());
            node = scalar(scalar);
        } else {
            enter(depth);
            node = event instanceof MappingStartEvent ? mapping(parser, depth + 1) : sequence(parser, depth + 1);
        }
        if (!anchor.isEmpty()) {
            // An anchor of the same name inside this node is the later one, and stays.
            anchors.putIfAbsent(anchor, node);
        }
        return node;
    }

    private JsonNode scalar(ScalarEvent scalar) {
        try {
            return YamlScalars.of(scalar);
        } catch (IllegalArgumentException e) {
            throw invalid(scalar.getStartMark(), String.valueOf(e.getMessage()));
        }
    }

    private ArrayNode sequence(Parser parser, int depth) {
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        while (!parser.checkEvent(Event.ID.SequenceEnd)) {
            items.add(node(parser, depth));
        }
        parser.next();
        return items;
    }

    /** As in kubectl, the last value of a key holds, also if it comes from a merge key. */
    private ObjectNode mapping(Parser parser, int depth) {
        ObjectNode fields = JsonNodeFactory.instance.objectNode();
        while (!parser.checkEvent(Event.ID.MappingEnd)) {
            Event first = parser.peekEvent();
            JsonNode key = node(parser, depth);
            JsonNode value = node(parser, depth);
            if (first instanceof ScalarEvent word
                    && word.isPlain()
                    && word.getValue().equals("<<")) {
                // Among several merged mappings, the first wins.
                for (JsonNode merged :
                        value.isArray() ? value.valueStream().toList().reversed() : List.of(value)) {
                    if (!(merged instanceof ObjectNode more)) {
                        throw invalid(first.getStartMark(), "<< takes a mapping, or a list of mappings");
                    }
                    fields.setAll(more);
                }
            } else if (key.isNull() || key.isContainerNode()) {
                throw invalid(first.getStartMark(), "a key must be a string, a number or a boolean");
            } else {
                fields.set(key.asText(), value);
            }
        }
        parser.next();
        return fields;
    }

    /** Counts a finished tree against the limits, which also bound the time that this takes. */
    private void measure(JsonNode node, int depth) {
        if (node.isContainerNode()) {
            enter(depth);
            node.fieldNames().forEachRemaining(name -> count(name.length()));
            node.forEach(child -> measure(child, depth + 1));
        } else {
            count(node.asText().length());
        }
    }

    private void enter(int depth) {
        if (depth >= MAX_DEPTH) {
            throw tooLarge("is nested more than " + MAX_DEPTH + " levels deep");
        }
        count(0);
    }

    private void count(int length) {
        values++;
        characters += length;
        if (values > MAX_VALUES) {
            throw tooLarge("has more than " + MAX_VALUES + " keys and values, with its aliases expanded");
        }
        if (characters > MAX_BYTES) {
            throw tooLarge("is larger than " + MAX_MEBIBYTES + " MiB, with its aliases expanded");
        }
    }

    private CliException tooLarge(String how) {
        return CliException.usage("%s %s, which is the limit. Check that it is the right file.".formatted(source, how));
    }

    private CliException invalid(Optional<Mark> where, String problem) {
        String line = where.map(mark -> "line %d: ".formatted(linesBefore + mark.getLine() + 1))
                .orElse("");
        return CliException.usage("%s is not valid YAML or JSON: %s%.200s.".formatted(source, line, problem));
    }

    /** Loaded only when a file holds JSON. */
    private static final class Json {
        static final ObjectMapper MAPPER = new ObjectMapper().setNodeFactory(new JsonNodeFactory() {
            @Override
            public NumericNode numberNode(double value) {
                return YamlScalars.number(value);
            }
        });
    }
}
