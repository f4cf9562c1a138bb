# The same study on the Zenseact Open Dataset. Give its folder with --data.
extends: partitions
recipe: holistic-zod
federation: {local_epochs: 5}
