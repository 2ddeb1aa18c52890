// Lets the code that maps an index ask a worker's `embed` steps how large their vectors are.
import type { Target } from "../../../api/target.ts";
import type { TransformSpec } from "../../../api/transforms.ts";
import type { Embeddings } from "../../../transforms/embed.ts";
import { currentInput } from "../../../transforms/inputs.ts";

/** The parts of a plan that name indices. */
export interface IndexedPlan {
  target?: Target;
  outputs?: { index?: Target }[];
}

/** The target and the outputs, with `askSize` on each field that holds vectors. The steps must carry their inputs. */
export function withVectorSizes({ target, outputs }: IndexedPlan, steps: TransformSpec[]): IndexedPlan {
  function sized(index: Target): Target {
    const embedded = index.embedded?.map((field) => {
      const { embed = {} } = steps.find((_, position) => field.step === `spec.transforms[${position}].embed`) ?? {};
      return { ...field, askSize: () => currentInput<Embeddings>(embed, field.step)().vectorSize() };
    });
    return embedded ? { ...index, embedded } : index;
  }
  return {
    target: target && sized(target),
    outputs: outputs?.map((output) => (output.index ? { ...output, index: sized(output.index) } : output)),
  };
}
