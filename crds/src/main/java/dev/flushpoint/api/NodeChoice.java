package dev.flushpoint.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Selects the nodes for an experiment or a diagnosis, by name or by label. */
@ValidationRule(value = "has(self.names) != has(self.selector)", message = "give either names or selector")
@ValidationRule(
        value = "!has(self.count) || has(self.selector)",
        message = "count goes with selector; with names, every named node is used")
public record NodeChoice(
        @Size(min = 1, max = MOST) @JsonPropertyDescription("Nodes by name.") @Nullable
        List<String> names,

        @JsonPropertyDescription("Nodes by label. For a fault, only those that are Ready and have opted in are picked.")
        @Nullable
        Selector selector,

        @Min(1) @Max(MOST) @JsonPropertyDescription("How many of the selector's nodes to pick. Default: 1.") @Nullable
        Integer count) {

    public static final int MOST = 1_000;

    public int countOrDefault() {
        return requireNonNullElse(count, 1);
    }

    /** A LabelSelector that cannot be empty, because an empty one would match every node. */
    @ValidationRule(
            value =
                    "(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
            message = "an empty selector would match every node: give matchLabels or matchExpressions")
    public record Selector(
            @Size(max = 16) @JsonPropertyDescription("Labels that a node must have.") @Nullable
            Map<String, String> matchLabels,

            @Size(max = 16) @JsonPropertyDescription("Requirements that a node must meet.") @Nullable
            List<Requirement> matchExpressions) {

        public boolean matches(Map<String, String> labels) {
            return (matchLabels == null || labels.entrySet().containsAll(matchLabels.entrySet()))
                    && (matchExpressions == null || matchExpressions.stream().allMatch(each -> each.matches(labels)));
        }
    }

    /** One of a selector's expressions. */
    @ValidationRule(
            value = "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
            message = "In and NotIn need values; Exists and DoesNotExist take none")
    public record Requirement(
            @Required @Size(min = 1, max = 317) @JsonPropertyDescription("The label's key.")
            String key,

            @Required @JsonPropertyDescription("How the label relates to the values.")
            Operator operator,

            @Size(max = 64) @JsonPropertyDescription("Values for In and NotIn.") @Nullable
            List<String> values) {

        boolean matches(Map<String, String> labels) {
            String value = labels.get(key);
            boolean listed = value != null && values != null && values.contains(value);
            return switch (operator) {
                case In -> listed;
                case NotIn -> !listed;
                case Exists -> value != null;
                case DoesNotExist -> value == null;
            };
        }
    }

    /** The operators of a LabelSelector. */
    public enum Operator {
        In,
        NotIn,
        Exists,
        DoesNotExist
    }
}
