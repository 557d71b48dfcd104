//! Asking the model with the history, which is first made acceptable to it if it has to be.

use super::{
    Halt, Task,
    compact::{self, MIN_ROOM},
    session,
};
use crate::{
    host::Event,
    model::{ErrorKind, ModelError, Prompt, Reply, Visibility},
};

/// Each one halves the history.
const MAX_OVERFLOWS: usize = 6;
/// The shares of the history that are tried after a refusal that nothing else has mended.
const DIVISORS: [usize; 3] = [2, 8, 32];
/// No model's window is smaller, so a shorter prompt was refused for what it held.
const SMALLEST_WINDOW_BYTES: usize = 6_000;

impl Task {
    pub(super) async fn next_reply(
        &self,
        number: u32,
        prompt: &mut Prompt,
    ) -> Result<Result<Reply, ModelError>, Halt> {
        let mut overflows = 0;
        loop {
            let room = self.room(prompt);
            prompt.messages = self.session.history();
            if compact::size(&prompt.messages) > room {
                self.compact(room).await?;
                prompt.messages = self.session.history();
            }
            match self.ask_model(number, prompt).await {
                // A change of mode changes the tools and the system prompt that it was signed with.
                Err(error)
                    if error.kind() == ErrorKind::StaleReasoning
                        && self.session.drop_reasoning() => {}
                Err(error)
                    if error.is_too_long()
                        && overflows < MAX_OVERFLOWS
                        && prompt.messages.len() > 1 =>
                {
                    overflows += 1;
                    let room = compact::size(&prompt.messages) / 2;
                    self.session.prove_room(&self.model.endpoint().name, room);
                }
                Err(error) if error.kind() == ErrorKind::Refused => {
                    return Ok(self.ask_with_less(prompt, error).await);
                }
                reply => return Ok(reply),
            }
        }
    }

    pub(super) async fn ask_model(
        &self,
        number: u32,
        prompt: &Prompt,
    ) -> Result<Reply, ModelError> {
        self.context
            .events
            .send(Event::Iteration { number, model: self.model.endpoint().name.to_string() });
        self.model.call(prompt, self.visibility()).await
    }

    fn visibility(&self) -> Visibility {
        if self.role.validate.is_some() { Visibility::ButForText } else { Visibility::Shown }
    }

    /// The ladder's last rungs. The history is changed only once a smaller one has been answered,
    /// since the `refusal` may be about something else, such as the key.
    async fn ask_with_less(
        &self,
        prompt: &Prompt,
        refusal: ModelError,
    ) -> Result<Reply, ModelError> {
        let task = Self { model: self.model.without_ladder(), ..self.clone() };
        let (mut smaller, whole) = (prompt.clone(), compact::size(&prompt.messages));
        let has_reasoning = session::drop_reasoning(&mut smaller.messages);
        let rooms = DIVISORS.iter().map(|divisor| whole / divisor).filter(|room| *room >= MIN_ROOM);
        for room in has_reasoning.then_some(None).into_iter().chain(rooms.map(Some)) {
            if let Some(room) = room {
                let Ok(shrunk) = task.shrink(smaller.messages.clone(), room).await else { break };
                if std::mem::replace(&mut smaller.messages, shrunk) == smaller.messages {
                    continue;
                }
            }
            let reply = match task.model.call(&smaller, self.visibility()).await {
                Ok(reply) => reply,
                Err(error) if error.kind() == ErrorKind::Refused || error.is_too_long() => continue,
                Err(error @ ModelError::Budget { .. }) => return Err(error),
                Err(_) => break,
            };
            if let Some(room) = room.filter(|_| prompt.size() > SMALLEST_WINDOW_BYTES) {
                self.session.prove_room(&self.model.endpoint().name, room);
            }
            self.session.replace_history(prompt.messages.len(), smaller.messages);
            let how = if room.is_some() {
                "with the history compacted"
            } else {
                "without its earlier reasoning"
            };
            self.model.announce(how, &refusal);
            return Ok(reply);
        }
        Err(refusal)
    }
}
